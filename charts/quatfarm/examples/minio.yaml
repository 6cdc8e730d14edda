# For a MinIO with a certificate from your own CA. First make the bucket, a user for it, and two Secrets:
#
#   mc mb ALIAS/renders
#   mc admin user add ALIAS quatfarm PASSWORD && mc admin policy attach ALIAS readwrite --user quatfarm
#   kubectl -n quatfarm create secret generic minio-keys \
#     --from-literal=AWS_ACCESS_KEY_ID=quatfarm --from-literal=AWS_SECRET_ACCESS_KEY=PASSWORD
#   kubectl -n quatfarm create secret generic minio-ca --from-file=ca.crt
#
# With a public certificate or an http:// address, leave caSecret out.
store:
  url: s3://renders/farm
  existingSecret: minio-keys
  caSecret: minio-ca
stitcher:
  env: {AWS_ENDPOINT_URL: "https://minio.minio.svc:9000"}
