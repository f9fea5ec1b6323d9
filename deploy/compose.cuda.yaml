# docker compose -f compose.yaml -f compose.cuda.yaml up --detach --build
services:
  twin:
    build:
      args:
        DEVICE: cuda
    deploy:
      resources:
        reservations:
          devices:
            - driver: nvidia
              count: 1
              capabilities: [gpu]
