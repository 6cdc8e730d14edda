# For OpenShift, which picks the pods' ids. Written from Red Hat's documentation; it has not run on such a cluster.
podIdentity: null
