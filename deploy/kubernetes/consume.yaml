apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamprofile-consume
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: consume}
  template:
    metadata:
      labels: {app.kubernetes.io/component: consume}
    spec:
      containers:
        - name: streamprofile
          args: [consume]
          resources:
            requests: {cpu: "1", memory: 512Mi}
            limits: {memory: 1Gi}
