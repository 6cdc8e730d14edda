# For EKS. Written from Amazon's and NVIDIA's sources; it has not run on an EKS cluster.
# The nodes need NVIDIA's device plugin, and an AL2023 NVIDIA image with driver 580 or newer, which
# has the driver's graphics half. The volumes need the EBS CSI driver.
pools:
  gpu:
    nodeSelector: {node.kubernetes.io/instance-type: g6.xlarge}
    giveUpSeconds: 600

# A new EKS cluster has no default storage class.
nats:
  volume: {storageClassName: gp2}
store:
  volume: {storageClassName: gp2}
  # A bucket by IAM roles for service accounts:
  # url: s3://BUCKET/renders
# stitcher:
#   serviceAccountAnnotations: {eks.amazonaws.com/role-arn: "arn:aws:iam::ACCOUNT:role/NAME"}
#   env: {AWS_REGION: us-east-1}
