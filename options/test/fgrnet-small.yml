# The bundled model on the same test sets.
_base_: paper_fgrnet.yml
name: fgrnet-small

path:
  pretrain_network_fgrnet: fgrnet-small
  pretrain_network_ghosts: fgrnet-small
