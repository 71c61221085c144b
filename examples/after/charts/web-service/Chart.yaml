apiVersion: v2
name: web-service
description: A stateless HTTP service behind an Ingress
version: 1.4.0
