#!/usr/bin/env bash
# make-bucket.sh [BUCKET] waits for the MinIO that the variables of s3.env describe, and
# returns once the bucket has taken a write. It is safe to repeat.
set -euo pipefail
bucket=$AWS_ENDPOINT_URL/${1:-$SLATEBRIDGE_S3_BUCKET}

request() {
  curl --silent --show-error --fail --noproxy '*' --max-time 10 --output /dev/null \
    --aws-sigv4 "aws:amz:$AWS_REGION:s3" --user "$AWS_ACCESS_KEY_ID:$AWS_SECRET_ACCESS_KEY" \
    --header 'x-amz-content-sha256: UNSIGNED-PAYLOAD' --header 'Content-Length: 0' --request "$@" 2>&1
}

while ((SECONDS < 90)); do
  # This fails when the bucket exists; the write below is the judge.
  request PUT "$bucket" >/dev/null || true
  if failure=$(request PUT "$bucket/ready" && request DELETE "$bucket/ready"); then
    exit 0
  fi
  sleep 0.2
done
echo "error: $bucket is not usable after $SECONDS s: $failure" >&2
exit 1
