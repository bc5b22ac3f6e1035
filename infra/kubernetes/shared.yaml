apiVersion: v1
kind: ConfigMap
metadata: {name: phenoloop}
data:
  PHENOLOOP_DASK_ADDRESS: tls://dask-scheduler:8786
  PHENOLOOP_DASK_TLS_CA: /tls/ca.crt
  PHENOLOOP_DASK_TLS_CERT: /tls/tls.crt
  PHENOLOOP_DASK_TLS_KEY: /tls/tls.key
  PHENOLOOP_RAY_ADDRESS: ray://ray-head-svc:10001
  RAY_USE_TLS: "1"
  RAY_TLS_CA_CERT: /tls/ca.crt
  RAY_TLS_SERVER_CERT: /tls/tls.crt
  RAY_TLS_SERVER_KEY: /tls/tls.key
  # On the shared volume, beside the files that pipelines read and write.
  PHENOLOOP_WORKSPACE: /data/workspace
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata: {name: data}
spec:
  accessModes: [ReadWriteMany]
  resources: {requests: {storage: 200Gi}}
---
# Only the web pages answer to the outside, and Dask and Ray only to this namespace.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: inside-only}
spec:
  podSelector:
    matchExpressions: [{key: app, operator: NotIn, values: [web]}]
  policyTypes: [Ingress]
  ingress: [{from: [{podSelector: {}}]}]
