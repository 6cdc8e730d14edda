apiVersion: v2
name: quatfarm
description: A render farm for quaternion Julia sets, with GPU and CPU pools that scale from zero
type: application
version: 0.2.0
appVersion: 0.2.0
kubeVersion: ">=1.30.0-0"
