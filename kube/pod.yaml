# The tests' object store. `just up` plays this with no network but the pod's own
# loopback, under a name of the checkout's own; jobs join with `podman run --pod`.
apiVersion: v1
kind: Pod
metadata:
  name: slatebridge
spec:
  restartPolicy: Always
  containers:
    - name: minio
      # container/server-layout.sh writes this image, with the same digest everywhere.
      image: localhost/slatebridge/minio@sha256:4a5aa3c8f7cecb5743449176f81380bfd6c0055f50ffd39729f24964ec6c5517
      imagePullPolicy: Never
      args: [server, --quiet, --certs-dir, /certs, --address, "127.0.0.1:9000", /data]
      env:
        # Not secrets: only jobs in the pod can connect. They get them from container/s3.env.
        - { name: MINIO_ROOT_USER, value: test-access-key }
        - { name: MINIO_ROOT_PASSWORD, value: test-secret-key }
        - { name: MINIO_UPDATE, value: "off" }
        - { name: MINIO_BROWSER, value: "off" }
        - { name: HOME, value: / }
