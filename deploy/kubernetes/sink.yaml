apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamprofile-sink
spec:
  replicas: 1
  selector:
    matchLabels: {app.kubernetes.io/component: sink}
  template:
    metadata:
      labels: {app.kubernetes.io/component: sink}
    spec:
      containers:
        - name: streamprofile
          args: [sink]
          resources:
            requests: {cpu: 200m, memory: 512Mi}
            limits: {memory: 1Gi}
