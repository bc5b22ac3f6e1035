# Prefect's server and worker. `kubectl exec deploy/worker -- phenoloop schedule ...` reaches them.
apiVersion: apps/v1
kind: Deployment
metadata: {name: worker}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: worker}}
  template:
    metadata: {labels: {app: worker}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: phenoloop-tls, defaultMode: 0440}}
      containers:
        - name: worker
          image: phenoloop:0.1.0
          args: [worker]
          envFrom: [{configMapRef: {name: phenoloop}}, {secretRef: {name: phenoloop}}]
          resources:
            requests: {cpu: "1", memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
