# The whole service on one host. docs/deployment.md lists the variables; none has a default.
name: phenoloop

x-environment: &environment
  PHENOLOOP_DATABASE_URL: postgresql+psycopg://phenoloop:${POSTGRES_PASSWORD:?}@postgres/phenoloop
  PHENOLOOP_DASK_ADDRESS: tls://dask-scheduler:8786
  PHENOLOOP_DASK_TLS_CA: /tls/ca.crt
  PHENOLOOP_DASK_TLS_CERT: /tls/tls.crt
  PHENOLOOP_DASK_TLS_KEY: /tls/tls.key
  PHENOLOOP_RAY_ADDRESS: ray://ray:10001
  PHENOLOOP_PUBLIC_URL: ${PUBLIC_URL:?}
  RAY_AUTH_TOKEN: ${RAY_AUTH_TOKEN:?}
  RAY_USE_TLS: "1"
  RAY_TLS_CA_CERT: /tls/ca.crt
  RAY_TLS_SERVER_CERT: /tls/tls.crt
  RAY_TLS_SERVER_KEY: /tls/tls.key

x-phenoloop: &phenoloop
  image: phenoloop:0.1.0
  pull_policy: never  # web builds it: several builds of one tag can collide
  restart: unless-stopped
  init: true
  environment: *environment
  networks: [inside]
  volumes:
    - workspace:/workspace
    - ${DATA_FOLDER:?}:/data
    - ${TLS_FOLDER:?}:/tls:ro
  depends_on:
    postgres: {condition: service_healthy}

services:
  postgres:
    image: postgres:17
    restart: unless-stopped
    environment:
      POSTGRES_USER: phenoloop
      POSTGRES_PASSWORD: ${POSTGRES_PASSWORD:?}
    networks: [inside]
    volumes: [database:/var/lib/postgresql/data]
    healthcheck:
      test: [CMD, pg_isready, --host=127.0.0.1, --username=phenoloop]
      interval: 5s

  dask-scheduler:
    <<: *phenoloop
    command: >-
      launch dask scheduler --protocol tls --host dask-scheduler
      --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /tls/ca.crt --tls-cert /tls/tls.crt --tls-key /tls/tls.key

  dask-worker:
    <<: *phenoloop
    deploy: {replicas: 2}
    command: >-
      launch dask worker tls://dask-scheduler:8786 --nthreads 2
      --no-dashboard --dashboard-address 127.0.0.1:0
      --tls-ca-file /tls/ca.crt --tls-cert /tls/tls.crt --tls-key /tls/tls.key

  ray:
    <<: *phenoloop
    shm_size: 4gb
    environment:
      <<: *environment
      RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER: "1" # listen beyond loopback
    networks:
      inside: {ipv4_address: 172.30.0.10} # Ray checks its certificate against its IP address
    command: >-
      launch ray start --head --block --include-dashboard=false
      --node-ip-address=172.30.0.10 --ray-client-server-port=10001
    healthcheck:
      test: [CMD, bash, -c, "</dev/tcp/172.30.0.10/10001"]
      interval: 5s
      start_period: 2m

  # Prefect's server and worker. `docker compose exec worker phenoloop schedule ...` reaches them.
  worker:
    <<: *phenoloop
    networks: [inside, outside]
    command: worker

  web:
    <<: *phenoloop
    build: {context: .., dockerfile: infra/Dockerfile}
    networks: [inside, outside]
    ports: ["8443:8443"]
    depends_on:
      postgres: {condition: service_healthy}
      ray: {condition: service_healthy}
    command: serve --host 0.0.0.0 --port 8443 --tls-cert /tls/web.crt --tls-key /tls/web.key

networks:
  inside:
    internal: true
    ipam:
      config: [{subnet: 172.30.0.0/24, ip_range: 172.30.0.128/25}]
  outside: {}

volumes:
  database: {}
  workspace: {}
