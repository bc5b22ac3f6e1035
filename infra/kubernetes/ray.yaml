apiVersion: ray.io/v1
kind: RayCluster
metadata:
  name: ray
  annotations: {ray.io/overwrite-container-cmd: "true"}
spec:
  rayVersion: 2.61.0
  headGroupSpec:
    rayStartParams: {include-dashboard: "false", ray-client-server-port: "10001"}
    template:
      spec:
        securityContext: {runAsNonRoot: true, runAsUser: 1000, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
        volumes:
          - {name: data, persistentVolumeClaim: {claimName: data}}
          - {name: authority, secret: {secretName: phenoloop-ca, defaultMode: 0440}}
          - {name: tls, emptyDir: {medium: Memory}}
        # Ray checks its certificate against the pod's IP address, which is known only now.
        initContainers:
          - name: certificate
            image: phenoloop:0.1.0
            command: [issue-certificate, /authority, /tls, "DNS:ray-head-svc,IP:$(POD_IP)"]
            env: [{name: POD_IP, valueFrom: {fieldRef: {fieldPath: status.podIP}}}]
            volumeMounts:
              - {name: authority, mountPath: /authority, readOnly: true}
              - {name: tls, mountPath: /tls}
        containers:
          - name: ray-head
            image: phenoloop:0.1.0
            command: [/bin/bash, -c]
            args: [exec phenoloop launch $KUBERAY_GEN_RAY_START_CMD]
            env: [{name: RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER, value: "1"}] # listen beyond loopback
            envFrom: [{configMapRef: {name: phenoloop}}, {secretRef: {name: phenoloop}}]
            ports:
              - {name: gcs-server, containerPort: 6379}
              - {name: client, containerPort: 10001}
            # KubeRay's own probes ask the dashboard, which is off.
            readinessProbe: {tcpSocket: {port: client}}
            livenessProbe: {tcpSocket: {port: gcs-server}, initialDelaySeconds: 60}
            resources:
              requests: {cpu: "4", memory: 16Gi}
              limits: {cpu: "4", memory: 16Gi}
            volumeMounts:
              - {name: data, mountPath: /data}
              - {name: tls, mountPath: /tls, readOnly: true}
