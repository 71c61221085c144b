helmCharts:
  - {name: ingress, releaseName: web}
