"""Samples in and out: record files, payloads, MQTT, the journal and InfluxDB."""
