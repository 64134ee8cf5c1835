# A store for the daemons of standalone.yaml, with which any Pod resumes any run. It needs the Secret codemode-postgres,
# and postgres.patch.yaml. It is one server without backups. See docs/deploying.md.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: codemode-postgres
  labels:
    app.kubernetes.io/name: codemode-postgres
spec:
  serviceName: codemode-postgres
  selector:
    matchLabels:
      app.kubernetes.io/name: codemode-postgres
  template:
    metadata:
      labels:
        app.kubernetes.io/name: codemode-postgres
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 999
        runAsGroup: 999
        fsGroup: 999
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: postgres
          image: postgres:18
          # 12 for each of the autoscaler's 10 daemons, and some for a rollout and for the command.
          args: [-c, max_connections=160]
          env:
            - name: POSTGRES_USER
              value: codemode
            - name: POSTGRES_PASSWORD
              valueFrom:
                secretKeyRef: {name: codemode-postgres, key: password}
          ports:
            - name: postgres
              containerPort: 5432
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 1Gi
          readinessProbe:
            exec:
              command: [pg_isready, --host=127.0.0.1, --username=codemode]
            periodSeconds: 3
          volumeMounts:
            - name: runs
              mountPath: /var/lib/postgresql
            - name: socket
              mountPath: /var/run/postgresql
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: socket
          emptyDir: {}
        - name: tmp
          emptyDir: {}
  volumeClaimTemplates:
    - metadata:
        name: runs
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          requests:
            storage: 20Gi
---
apiVersion: v1
kind: Service
metadata:
  name: codemode-postgres
  labels:
    app.kubernetes.io/name: codemode-postgres
spec:
  selector:
    app.kubernetes.io/name: codemode-postgres
  ports:
    - name: postgres
      port: 5432
      targetPort: postgres
---
# Only the daemons reach the store, and nothing leaves it.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: codemode-postgres
  labels:
    app.kubernetes.io/name: codemode-postgres
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: codemode-postgres
  policyTypes: [Ingress, Egress]
  ingress:
    - from:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: codemode
      ports:
        - port: postgres
---
# Adds to the policy of standalone.yaml, which lets nothing out: the daemons may reach the store, and look up its name.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: codemode-to-postgres
  labels:
    app.kubernetes.io/name: codemode
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: codemode
  policyTypes: [Egress]
  egress:
    - to:
        - podSelector:
            matchLabels:
              app.kubernetes.io/name: codemode-postgres
      ports:
        - port: postgres
    - to:
        - namespaceSelector:
            matchLabels:
              kubernetes.io/metadata.name: kube-system
          podSelector:
            matchLabels:
              k8s-app: kube-dns
      ports:
        - {port: 53, protocol: UDP}
        - {port: 53, protocol: TCP}
