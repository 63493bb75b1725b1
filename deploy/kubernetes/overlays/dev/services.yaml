apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  template:
    spec:
      containers:
        - name: service
          # The images come from `make images`, and never from a stranger's of the same name.
          imagePullPolicy: Never
          env:
            - {name: AUTH_DISABLED, value: "true"}
            - name: PGPASSWORD
              valueFrom: {secretKeyRef: {name: postgres, key: password}}
          resources:
            requests: {cpu: 50m, memory: 128Mi}
