"""From the bytes of an MQTT message to blocks of samples."""
