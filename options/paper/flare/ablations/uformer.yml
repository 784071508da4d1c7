# Table 2 of the supplement, "Uformer".
_base_: ../fgrnet.yml
name: paper_fgrnet_uformer

network_g:
  sru: false
  feu: false
