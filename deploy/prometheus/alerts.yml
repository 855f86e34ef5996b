# docs/operations.md says what to do about each.
groups:
  - name: streamprofile
    rules:
      - alert: StreamprofileProcessDown
        expr: up{job="streamprofile"} == 0
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.instance }} does not answer."

      - alert: StreamprofileNoConsumer
        expr: absent(streamprofile_checkpoint_age_seconds)
        for: 10m
        labels: {severity: critical}
        annotations:
          summary: "No consumer is running."

      - alert: StreamprofileStoreDown
        expr: min(streamprofile_store_up) == 0
        for: 2m
        labels: {severity: critical}
        annotations:
          summary: "The store does not answer."

      - alert: StreamprofileStoreFilling
        expr: max(streamprofile_store_memory_used_bytes / streamprofile_store_memory_limit_bytes) > 0.7
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The store is {{ $value | humanizePercentage }} full. Consumers pause at 80%."

      - alert: StreamprofileDatasetHalted
        expr: max by (dataset) (streamprofile_dataset_halted) == 1
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.dataset }} is halted until its offsets are reset."

      - alert: StreamprofileFallingBehind
        expr: |
          sum by (dataset) (streamprofile_lag) > 100000
          and sum by (dataset) (streamprofile_lag) >= sum by (dataset) (streamprofile_lag offset 15m)
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $labels.dataset }} is {{ $value | humanize }} offsets behind, and not catching up."

      - alert: StreamprofileCheckpointsStalled
        expr: |
          streamprofile_checkpoint_age_seconds > 900
          and on (instance) streamprofile_end_offset > streamprofile_stored_offset
        for: 5m
        labels: {severity: critical}
        annotations:
          summary: "{{ $labels.instance }} has messages to count, and has not checkpointed for 15 minutes."

      - alert: StreamprofileMessagesLost
        expr: |
          streamprofile_lost_offsets_total
          > (streamprofile_lost_offsets_total offset 1h or 0 * streamprofile_lost_offsets_total)
        labels: {severity: critical}
        annotations:
          summary: "Kafka deleted messages of {{ $labels.dataset }} before they were read."

      - alert: StreamprofileDataAlert
        expr: max by (dataset, monitor) (streamprofile_alerts_firing{monitor!="lost_offsets"}) > 0
        for: 1m
        labels: {severity: warning}
        annotations:
          summary: "The {{ $labels.monitor }} monitor of {{ $labels.dataset }} is firing."

      - alert: StreamprofileMostlyUndecodable
        expr: |
          sum by (dataset) (rate(streamprofile_messages_total{outcome!~"profiled|.*/tombstone|.*/no_row"}[15m]))
          / sum by (dataset) (rate(streamprofile_messages_total{outcome!~".*/tombstone|.*/no_row"}[15m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "Most messages of {{ $labels.dataset }} cannot be decoded."

      - alert: StreamprofileWorkerFailing
        expr: max by (worker) (avg_over_time(streamprofile_worker_failing[5m])) > 0.5
        for: 10m
        labels: {severity: warning}
        annotations:
          summary: "The worker {{ $labels.worker }} keeps failing."

      - alert: StreamprofileMergerBehind
        expr: max by (dataset) (streamprofile_unmerged_pieces) > 200
        for: 15m
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} pieces of {{ $labels.dataset }} wait to be merged."

      - alert: StreamprofileDeliveryLate
        expr: max by (dataset, sink) (streamprofile_delivery_wait_seconds) > 1800
        for: 5m
        labels: {severity: warning}
        annotations:
          summary: "A delivery of {{ $labels.dataset }} has waited half an hour for {{ $labels.sink }}."

      - alert: StreamprofileNothingSealed
        expr: |
          min by (dataset, sink) (streamprofile_deliveries{state="pending"}) > 1
          and min by (dataset, sink) (changes(streamprofile_delivered_total[3h])) == 0
        for: 3h
        labels: {severity: warning}
        annotations:
          summary: "Nothing of {{ $labels.dataset }} has gone to {{ $labels.sink }} for hours."

      - alert: StreamprofileDeliveryInDoubt
        expr: max by (dataset, sink) (streamprofile_deliveries{state="in_doubt"}) > 0
        labels: {severity: warning}
        annotations:
          summary: "{{ $value }} deliveries of {{ $labels.dataset }} to {{ $labels.sink }} are in doubt."
