# Has the daemons of standalone.yaml keep their runs in the Postgres of postgres.yaml. See docs/deploying.md.
spec:
  template:
    spec:
      containers:
        - name: codemode
          env:
            - name: CODEMODE_STORE
              value: postgres://codemode@codemode-postgres/codemode?sslmode=disable
            - name: CODEMODE_STORE_MAX_AGE
              value: 720h
            - name: PGPASSWORD
              valueFrom:
                secretKeyRef: {name: codemode-postgres, key: password}
