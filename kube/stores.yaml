    # More containers for the pod of pod.yaml, whose text this continues. Only `just stores` builds and starts them.
    # No key here is a secret, and tests/stores/servers.py has them too.
    - name: seaweedfs
      image: localhost/slatebridge/seaweedfs@sha256:5b4fb1dbe27e16e9ed8f3ebf12c91c240274639e1b5e7bf9f127cf0dc1a23174
      imagePullPolicy: Never
      args:
        - server
        - -dir=/tmp
        - -ip=127.0.0.1
        - -ip.bind=127.0.0.1
        - -master.telemetry=false
        - -master.volumeSizeLimitMB=64
        - -volume.max=40
        - -s3
        - -s3.port=8333
        - -s3.port.iceberg=0
      env:
        - { name: AWS_ACCESS_KEY_ID, value: test-access-key }
        - { name: AWS_SECRET_ACCESS_KEY, value: test-secret-key }
    - name: azurite
      image: localhost/slatebridge/azurite@sha256:c774e7b81e87aebba570c24292bed00831948afc6b6ca8094e837a0c2317e98a
      imagePullPolicy: Never
      args:
        - /node_modules/azurite/dist/src/blob/main.js
        - --blobHost=127.0.0.1
        - --blobPort=10000
        - --inMemoryPersistence
        - --disableTelemetry
        - --skipApiVersionCheck
        - --silent
      env:
        - { name: AZURITE_ACCOUNTS, value: "own:YSBrZXkgZm9yIGxvb3BiYWNrIGFsb25l" }
