# Table 2 of the supplement, "Uformer + SRU".
_base_: ../fgrnet.yml
name: paper_fgrnet_sru

network_g:
  sru: true
  feu: false
