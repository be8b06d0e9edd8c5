# How crd-ref-docs turns api/v1alpha1 into docs/api.md, with page.tpl.
processor:
  ignoreFields:
    - TypeMeta$
render:
  kubernetesVersion: "1.34"
