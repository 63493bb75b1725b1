apiVersion: apps/v1
kind: Deployment
metadata:
  name: every-service
spec:
  strategy:
    rollingUpdate: {maxSurge: 1, maxUnavailable: 0}
  # A gRPC client looks a name up at most every 30 s, and DNS may cache it as long. A faster
  # rollout could replace every pod that a client knows of.
  minReadySeconds: 35
  template:
    metadata:
      labels:
        app.kubernetes.io/component: service
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      # preStop, DRAIN_TIMEOUT, and 7 s for background jobs and traces.
      terminationGracePeriodSeconds: 35
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/component: service}}
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
        - topologyKey: kubernetes.io/hostname
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector: {matchLabels: {app.kubernetes.io/component: service}}
          matchLabelKeys: [app.kubernetes.io/name, pod-template-hash]
      containers:
        - name: service
          env:
            # Below the memory limit, so that the collector works harder before the kernel kills.
            # 48 MiB of it is a reserve that is never touched, and that the kernel does not count.
            - {name: GOMEMLIMIT, value: 432MiB}
          resources:
            requests: {cpu: 500m, memory: 256Mi}
            limits: {cpu: "2", memory: 512Mi}
          # HTTP, because Kubernetes's gRPC probes cannot use TLS. /livez asks no dependency and
          # answers during a migration, so there is no need for a startup probe.
          livenessProbe:
            httpGet: {path: /livez, port: admin}
            periodSeconds: 10
            timeoutSeconds: 3
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: admin}
            periodSeconds: 5
            timeoutSeconds: 3
            failureThreshold: 3
          lifecycle:
            # Keep serving while the pod's address leaves DNS.
            preStop: {sleep: {seconds: 5}}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
