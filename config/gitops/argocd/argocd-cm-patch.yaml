# Teaches Argo CD the health of a WatermarkJob. Without it a sync does not wait for the job.
#   kubectl --namespace argocd patch configmap argocd-cm --patch-file config/gitops/argocd/argocd-cm-patch.yaml
data:
  resource.customizations.health.quantmark.io_WatermarkJob: |
    local status = obj.status or {}

    -- Until the operator has seen this generation, the conditions describe the previous spec.
    if status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for the operator to see this spec" }
    end

    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, stalled = conditions.Ready or {}, conditions.Stalled or {}

    local health = "Progressing"
    if ready.status == "True" then
      health = "Healthy"
    elseif ready.reason == "Suspended" then
      health = "Suspended"
    elseif stalled.status == "True" then
      health = "Degraded"
    end
    return { status = health, message = ready.message }
