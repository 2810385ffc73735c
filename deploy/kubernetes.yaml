# An agent with toolgate as a native sidecar (Kubernetes 1.29 or later): the gate is ready before the
# agent starts, and stops after it. Replace both images. See docs/deployment.md.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: toolgate-data
spec:
  # Block storage: SQLite's log does not work on a network file system.
  accessModes: [ReadWriteOnce]
  resources:
    requests: { storage: 1Gi }
---
apiVersion: v1
kind: Pod
metadata:
  name: agent
spec:
  # The agent's own time to stop, and the gate's shutdown_grace_ms.
  terminationGracePeriodSeconds: 60
  securityContext:
    fsGroup: 65532
    seccompProfile: { type: RuntimeDefault }
  initContainers:
    - name: toolgate
      image: toolgate:0.1.0
      restartPolicy: Always
      envFrom:
        - secretRef: { name: toolgate }
      env:
        - { name: TOOLGATE_LOG_FORMAT, value: json }
      ports:
        - { name: toolgate, containerPort: 8470 }
      startupProbe:
        # Not /readyz: a gate on a full disk must stay up to purge it.
        httpGet: { path: /healthz, port: toolgate }
        periodSeconds: 1
        failureThreshold: 60
      readinessProbe:
        httpGet: { path: /readyz, port: toolgate }
      livenessProbe:
        httpGet: { path: /healthz, port: toolgate }
      resources:
        requests: { cpu: 50m, memory: 64Mi }
        # Four times limits.budget_bytes; see docs/capacity.md.
        limits: { memory: 1Gi }
      securityContext:
        runAsNonRoot: true
        readOnlyRootFilesystem: true
        allowPrivilegeEscalation: false
        capabilities: { drop: [ALL] }
      volumeMounts:
        - { name: toolgate-data, mountPath: /data }
  containers:
    - name: agent
      image: your-agent:latest
      env:
        - { name: TOOLGATE_URL, value: "http://127.0.0.1:8470" }
        # The agent's key alone: with the others it could approve its own calls.
        - name: TOOLGATE_AGENT_TOKEN
          valueFrom:
            secretKeyRef: { name: toolgate, key: TOOLGATE_AGENT_TOKEN }
  volumes:
    - name: toolgate-data
      persistentVolumeClaim: { claimName: toolgate-data }
