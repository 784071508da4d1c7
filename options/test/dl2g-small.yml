# The bundled model on the same test pairs.
_base_: pairs.yml
name: dl2g-small

path:
  pretrain_network_dem: dl2g-small
  pretrain_network_lsdm: dl2g-small
  pretrain_network_gcr: dl2g-small
