# Copy env.example to .env and fill it in; then: docker compose up --detach --build
name: structural-twin

x-service: &service
  restart: unless-stopped
  security_opt: ["no-new-privileges:true"]
  logging:
    driver: local

services:
  mosquitto:
    <<: *service
    image: eclipse-mosquitto:2.0.20
    environment:
      MQTT_PASSWORD: ${MQTT_PASSWORD:?set it in deploy/.env}
      SENSOR_PASSWORD: ${SENSOR_PASSWORD:?set it in deploy/.env}
      RESULTS_PASSWORD: ${RESULTS_PASSWORD:-}
    command:
      - sh
      - -ec
      - |
        cd /mosquitto/data
        cp ../config/mosquitto.acl . && touch passwords && chmod 600 mosquitto.acl passwords
        mosquitto_passwd -b passwords twin "$$MQTT_PASSWORD"
        mosquitto_passwd -b passwords sensors "$$SENSOR_PASSWORD"
        sed -i /^results:/d passwords
        [ -z "$$RESULTS_PASSWORD" ] || mosquitto_passwd -b passwords results "$$RESULTS_PASSWORD"
        chown mosquitto:mosquitto mosquitto.acl passwords
        exec mosquitto -c /mosquitto/config/mosquitto.conf
    ports: ["${MQTT_ADDRESS:-127.0.0.1}:1883:1883"]
    volumes:
      - ./mosquitto.conf:/mosquitto/config/mosquitto.conf:ro
      - ./mosquitto.acl:/mosquitto/config/mosquitto.acl:ro
      - mosquitto:/mosquitto/data
    healthcheck:
      test: mosquitto_sub -u twin -P "$$MQTT_PASSWORD" -t health -E
      interval: 15s

  influxdb:
    <<: *service
    image: influxdb:1.11.8
    environment:
      INFLUXDB_REPORTING_DISABLED: "true"
      INFLUXDB_HTTP_AUTH_ENABLED: "true"
      INFLUXDB_HTTP_LOG_ENABLED: "false"
      INFLUXDB_DATA_QUERY_LOG_ENABLED: "false"
      INFLUXDB_ADMIN_USER: twin
      INFLUXDB_ADMIN_PASSWORD: ${INFLUXDB_PASSWORD:?set it in deploy/.env}
    ports: ["127.0.0.1:8086:8086"]
    volumes: ["influxdb:/var/lib/influxdb"]
    healthcheck:
      test: curl --fail --silent http://127.0.0.1:8086/ping
      interval: 15s

  twin:
    <<: *service
    build:
      context: ..
      dockerfile: deploy/Dockerfile
    init: true
    cap_drop: [ALL]
    stop_grace_period: 30s
    environment:
      TWIN_MQTT__PASSWORD: ${MQTT_PASSWORD:?set it in deploy/.env}
      TWIN_INFLUXDB__TOKEN: twin:${INFLUXDB_PASSWORD:?set it in deploy/.env}
      TWIN_DASHBOARD__PASSWORD: ${DASHBOARD_PASSWORD:?set it in deploy/.env}
      TWIN_NOTIFICATIONS__URLS: ${NOTIFICATION_URLS:-}
      TWIN_NOTIFICATIONS__HEARTBEAT: ${HEARTBEAT_URL:-}
      TWIN_METRICS_HOST: 0.0.0.0
      TWIN_METRICS_PORT: 9464
    ports: ["127.0.0.1:8501:8501", "127.0.0.1:9464:9464"]
    volumes:
      - ./site:/site:ro
      - twin:/data
    depends_on:
      mosquitto:
        condition: service_healthy
      influxdb:
        condition: service_started # ingest journals until it is up

volumes:
  mosquitto:
  influxdb:
  twin:
