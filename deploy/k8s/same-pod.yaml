# The daemon beside one application, which calls ws://127.0.0.1:8780. Copy the sidecar into your own Pod, or replace
# the container "app". Sidecars need Kubernetes 1.29. See docs/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: app
  labels:
    app.kubernetes.io/name: app
spec:
  selector:
    matchLabels:
      app.kubernetes.io/name: app
  template:
    metadata:
      labels:
        app.kubernetes.io/name: app
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set CODEMODE_PORT and its like, among the variables that mirror the flags.
      enableServiceLinks: false
      # The application stops first, and its runs end with its connections. Add the time that it needs.
      terminationGracePeriodSeconds: 100
      # A sidecar: it is ready before the application starts, and is stopped after it.
      initContainers:
        - name: codemode
          restartPolicy: Always
          image: codemode
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=127.0.0.1:8780
            - --admin=127.0.0.1:8781
            - --memory=128MiB
            - --memory-budget=2560MiB
            - --timeout=60s
            - --queue-timeout=30s
            - --drain-timeout=90s
          # The user is set here and not on the Pod, so that the application keeps its own.
          securityContext:
            runAsNonRoot: true
            runAsUser: 1000
            runAsGroup: 1000
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
          # --memory-budget, and 512 MiB for shared libraries and messages that are being read
          resources:
            requests:
              cpu: 500m
              memory: 3Gi
            limits:
              memory: 3Gi
          # The kubelet's HTTP probes cannot reach loopback.
          startupProbe:
            exec:
              command: [codemode-health, readyz]
            periodSeconds: 1
            timeoutSeconds: 5
            failureThreshold: 60
          readinessProbe:
            exec:
              command: [codemode-health, readyz]
            periodSeconds: 10
            timeoutSeconds: 5
          livenessProbe:
            exec:
              command: [codemode-health, healthz]
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
      containers:
        - name: app
          image: your-application
          # What the restricted level asks of every container. The image must name a user by number.
          securityContext:
            runAsNonRoot: true
            allowPrivilegeEscalation: false
            capabilities:
              drop: [ALL]
            seccompProfile:
              type: RuntimeDefault
