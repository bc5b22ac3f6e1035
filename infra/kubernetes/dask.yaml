apiVersion: kubernetes.dask.org/v1
kind: DaskCluster
metadata: {name: dask}
spec:
  scheduler:
    service:
      type: ClusterIP
      selector: {dask.org/cluster-name: dask, dask.org/component: scheduler}
      ports: [{name: tcp-comm, protocol: TCP, port: 8786, targetPort: tcp-comm}]
    spec:
      securityContext: &user {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      volumes: &volumes
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: phenoloop-tls, defaultMode: 0440}}
      containers:
        - name: scheduler
          image: phenoloop:0.1.0
          args: [launch, dask, scheduler, --protocol=tls, --no-dashboard,
                 "--dashboard-address=127.0.0.1:0", --tls-ca-file=/tls/ca.crt,
                 --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          ports: [{name: tcp-comm, containerPort: 8786, protocol: TCP}]
          readinessProbe: {tcpSocket: {port: tcp-comm}}
          volumeMounts: &mounts
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
  worker:
    replicas: 2
    spec:
      securityContext: *user
      volumes: *volumes
      containers:
        - name: worker
          image: phenoloop:0.1.0
          args: [launch, dask, worker, "tls://dask-scheduler:8786", --name=$(DASK_WORKER_NAME),
                 --nthreads=2, --no-dashboard, "--dashboard-address=127.0.0.1:0",
                 --tls-ca-file=/tls/ca.crt, --tls-cert=/tls/tls.crt, --tls-key=/tls/tls.key]
          envFrom: [{configMapRef: {name: phenoloop}}, {secretRef: {name: phenoloop}}]
          resources:
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          volumeMounts: *mounts
