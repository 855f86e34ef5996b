# The config of every role in docker-compose.yml.
kafka:
  bootstrap.servers: ${KAFKA_BROKERS}
store: ${STORE_URL}
checkpoint_interval: 5s

datasets:
  orders:
    topics: [orders]
    time_field: ts
    segments: [region]
    rules:
      has-price: {field: price, required: true}
      price-range: {field: price, min: 0, max: 10000}

# It delivers to its own `serve`, and sooner than the hourly default, so that there is something
# to see.
sinks:
  platform:
    type: whylabs
    endpoint: ${SERVE_URL}
    api_key: ${API_KEY}
    dataset_ids: {orders: orders-delivered}
    interval: 10s
    grace: 0

serve:
  host: ${LISTEN_HOST}
  api_keys: ["${API_KEY}"]
health:
  host: ${LISTEN_HOST}
  port: 9464
