# Both ends of a delivery by files. PROFILES is a folder, or s3://bucket/prefix.
#
#   streamprofile sink -c examples/files-sink.yml    writes each hour there
#   streamprofile serve -c examples/files-sink.yml   takes each delivery in, once
#
# In real use the two run on different networks, each with its own store.
store: ${STORE:-redis://localhost:6379/0}
datasets:
  orders:
    topics: [orders]
    segments: [region]
sinks:
  archive: {type: files, url: "${PROFILES}"}
serve:
  pull: ["${PROFILES}"]
