# A shared service. It needs the Secret codemode-tokens, and your own name for the image. See docs/deploying.md.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: codemode
  labels:
    app.kubernetes.io/name: codemode
spec:
  # No replicas: the autoscaler owns that number.
  selector:
    matchLabels:
      app.kubernetes.io/name: codemode
  strategy:
    rollingUpdate:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: codemode
    spec:
      automountServiceAccountToken: false
      # Kubernetes would set CODEMODE_PORT and its like, among the variables that mirror the flags.
      enableServiceLinks: false
      # The drain's delay and timeout, and time to close.
      terminationGracePeriodSeconds: 110
      securityContext:
        runAsNonRoot: true
        runAsUser: 1000
        runAsGroup: 1000
        fsGroup: 1000
        seccompProfile:
          type: RuntimeDefault
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: codemode
      containers:
        - name: codemode
          image: codemode
          imagePullPolicy: IfNotPresent
          args:
            - serve
            - --listen=:8780
            - --admin=:8781
            - --token-file=/etc/codemode/tokens
            - --memory=128MiB
            - --memory-budget=4608MiB
            - --timeout=60s
            - --queue-timeout=30s
            - --drain-delay=10s
            - --drain-timeout=90s
          ports:
            - name: http
              containerPort: 8780
            - name: admin
              containerPort: 8781
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          # --memory-budget, and 512 MiB for shared libraries and messages that are being read
          # There is no CPU limit, since time spent throttled counts against a run's timeout.
          resources:
            requests:
              cpu: "1"
              memory: 5Gi
            limits:
              memory: 5Gi
          startupProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 1
            failureThreshold: 60
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 3
            timeoutSeconds: 3
            failureThreshold: 2
          livenessProbe:
            httpGet: {path: /healthz, port: admin}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          volumeMounts:
            - name: tokens
              mountPath: /etc/codemode
              readOnly: true
      volumes:
        - name: tokens
          secret:
            secretName: codemode-tokens
            defaultMode: 288 # 0440
---
apiVersion: v1
kind: Service
metadata:
  name: codemode
  labels:
    app.kubernetes.io/name: codemode
spec:
  selector:
    app.kubernetes.io/name: codemode
  ports:
    - name: http
      port: 8780
      targetPort: http
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: codemode
  labels:
    app.kubernetes.io/name: codemode
spec:
  scaleTargetRef:
    apiVersion: apps/v1
    kind: Deployment
    name: codemode
  minReplicas: 2
  maxReplicas: 10
  metrics:
    - type: Resource
      resource:
        name: cpu
        target:
          type: Utilization
          averageUtilization: 70
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: codemode
  labels:
    app.kubernetes.io/name: codemode
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: codemode
---
# Labelled Pods of this namespace may call, and the namespace "monitoring" may scrape. Nothing goes out, not even DNS:
# tools and fetches travel back over the caller's connection.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: codemode
  labels:
    app.kubernetes.io/name: codemode
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: codemode
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              codemode-caller: "true"
      ports:
        - port: http
    - from:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: monitoring
      ports:
        - port: admin
