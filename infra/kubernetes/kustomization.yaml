# Needs the KubeRay operator, and the Secrets that docs/deployment.md lists.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: phenoloop
resources: [shared.yaml, dask.yaml, ray.yaml, worker.yaml, web.yaml]
