apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization

resources: [consume.yaml, sink.yaml, serve.yaml]

patches:
  - {path: every-role.yaml, target: {kind: Deployment}}

labels:
  - pairs: {app.kubernetes.io/name: streamprofile}
    includeSelectors: true

# The generated name holds a hash, so that a changed config restarts the pods.
configMapGenerator:
  - {name: streamprofile, files: [config.yaml]}

# Add newName, with the registry that you pushed the image to.
images:
  - {name: streamprofile, newTag: 0.1.0}
