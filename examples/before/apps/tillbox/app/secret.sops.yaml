# Made up for the example: there is no key that decrypts this.
apiVersion: v1
kind: Secret
metadata:
  name: tillbox-db
stringData:
  DB_USER: ENC[AES256_GCM,data:dXNlcg==,iv:b25l,tag:b25l,type:str]
  DB_PASSWORD: ENC[AES256_GCM,data:Zmlyc3Q=,iv:dHdv,tag:dHdv,type:str]
sops:
  encrypted_regex: ^(data|stringData)$
  mac: ENC[AES256_GCM,data:bWFj,iv:dGhyZWU=,tag:dGhyZWU=,type:str]
  version: 3.10.2
