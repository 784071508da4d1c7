# Table 2 of the supplement, "Uformer + FEU".
_base_: ../fgrnet.yml
name: paper_fgrnet_feu

network_g:
  sru: false
  feu: true
