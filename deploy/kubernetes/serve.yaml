apiVersion: apps/v1
kind: Deployment
metadata:
  name: streamprofile-serve
spec:
  replicas: 2
  selector:
    matchLabels: {app.kubernetes.io/component: serve}
  template:
    metadata:
      labels: {app.kubernetes.io/component: serve}
    spec:
      containers:
        - name: streamprofile
          args: [serve]
          resources:
            requests: {cpu: 250m, memory: 512Mi}
            limits: {memory: 2Gi}
          ports:
            - {name: http, containerPort: 8080}
---
apiVersion: v1
kind: Service
metadata:
  name: streamprofile
spec:
  selector: {app.kubernetes.io/component: serve}
  ports:
    - {name: http, port: 8080, targetPort: http}
