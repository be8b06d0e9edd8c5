apiVersion: kubelet.config.k8s.io/v1beta1
kind: KubeletConfiguration
containerRuntimeEndpoint: unix:///run/containerd/containerd.sock
authentication:
  x509: {clientCAFile: /run/cluster/ca.crt}
volumePluginDir: /run/cluster/flex
cgroupDriver: cgroupfs
cgroupRoot: /pods
failCgroupV1: false
failSwapOn: false
makeIPTablesUtilChains: false

# There is no DNS. Without an address, every pod would get a warning that says so.
clusterDNS: [127.0.0.1]

# The defaults for these two take CAP_SYS_RESOURCE.
oomScoreAdj: 0
maxOpenFiles: 20000

# The node shares the host's disk, which may be nearly full, and an image once collected cannot be pulled again.
imageGCHighThresholdPercent: 100
evictionHard: {memory.available: 100Mi, nodefs.available: 100Mi, imagefs.available: 100Mi}
