# Not through the Dask operator, which can retire workers only by an open HTTP route or without TLS.
# `kubectl scale deploy/dask-worker` is safe during a run: a lost worker's steps run again.
apiVersion: apps/v1
kind: Deployment
metadata: {name: dask-scheduler}
spec:
  replicas: 1
  strategy: {type: Recreate}
  selector: {matchLabels: {app: dask-scheduler}}
  template:
    metadata: {labels: {app: dask-scheduler}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      volumes:
        - {name: tls, secret: {secretName: phenoloop-tls, defaultMode: 0440}}
      containers:
        - name: scheduler
          image: phenoloop:0.1.0
          args: [launch, dask, scheduler, --protocol=tls, --no-dashboard,
                 "--dashboard-address=127.0.0.1:0", --tls-ca-file=/tls/ca.crt,
                 --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          ports: [{name: dask, containerPort: 8786}]
          readinessProbe: {tcpSocket: {port: dask}}
          volumeMounts:
            - {name: tls, mountPath: /tls, readOnly: true}
---
apiVersion: v1
kind: Service
metadata: {name: dask-scheduler}
spec:
  selector: {app: dask-scheduler}
  ports: [{name: dask, port: 8786, targetPort: dask}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: dask-worker}
spec:
  replicas: 2
  selector: {matchLabels: {app: dask-worker}}
  template:
    metadata: {labels: {app: dask-worker}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: phenoloop-tls, defaultMode: 0440}}
      containers:
        - name: worker
          image: phenoloop:0.1.0
          args: [launch, dask, worker, "tls://dask-scheduler:8786",
                 --nthreads=2, --no-dashboard, "--dashboard-address=127.0.0.1:0",
                 --tls-ca-file=/tls/ca.crt, --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          envFrom: [{configMapRef: {name: phenoloop}}, {secretRef: {name: phenoloop}}]
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
