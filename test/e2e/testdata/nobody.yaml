# For `kubectl debug`, whose restricted profile refuses an image that runs as root.
securityContext: {runAsUser: 65534}
