apiVersion: apps/v1
kind: Deployment
metadata: {name: crm}
spec:
  template:
    spec:
      containers: [{name: web, image: legacy/crm:4}]
---
apiVersion: apps/v1
kind: Deployment
metadata: {name: shop}
spec:
  template:
    spec:
      containers: [{name: web, image: apps/shop:7}]
---
apiVersion: batch/v1
kind: CronJob
metadata: {name: report}
spec:
  jobTemplate:
    spec:
      template:
        spec:
          containers: [{name: job, image: apps/api:3}]
