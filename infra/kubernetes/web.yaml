apiVersion: apps/v1
kind: Deployment
metadata: {name: web}
spec:
  replicas: 1
  selector: {matchLabels: {app: web}}
  template:
    metadata: {labels: {app: web}}
    spec:
      securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
      volumes:
        - {name: data, persistentVolumeClaim: {claimName: data}}
        - {name: tls, secret: {secretName: phenoloop-tls, defaultMode: 0440}}
        - {name: web-tls, secret: {secretName: phenoloop-web-tls, defaultMode: 0440}}
      containers:
        - name: web
          image: phenoloop:0.1.0
          args: [serve, --host=0.0.0.0, --port=8443, --tls-cert=/web/tls.crt, --tls-key=/web/tls.key]
          envFrom: [{configMapRef: {name: phenoloop}}, {secretRef: {name: phenoloop}}]
          ports: [{name: https, containerPort: 8443}]
          readinessProbe: {httpGet: {path: /healthz, port: https, scheme: HTTPS}}
          resources:
            requests: {cpu: "1", memory: 4Gi}
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
            - {name: web-tls, mountPath: /web, readOnly: true}
---
apiVersion: v1
kind: Service
metadata: {name: web}
spec:
  selector: {app: web}
  ports: [{name: https, port: 443, targetPort: https}]
