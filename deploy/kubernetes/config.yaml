# Each ${NAME} comes from the Secret `streamprofile`. See docs/deployment.md.
kafka:
  bootstrap.servers: ${KAFKA_BROKERS}
store: ${STORE_URL}

datasets:
  orders:
    topics: [orders]

sinks:
  platform:
    type: whylabs
    endpoint: ${WHYLABS_API_ENDPOINT}
    api_key: ${WHYLABS_API_KEY}

serve:
  host: 0.0.0.0
  api_keys: ["${API_KEY}"]
health:
  host: 0.0.0.0
  port: 9464
