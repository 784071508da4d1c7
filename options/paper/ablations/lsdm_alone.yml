# Table 4, "LSDM alone": conditioned on the input, with no DEM before it.
_base_: ../lsdm.yml
name: paper_lsdm_alone

path:
  pretrain_network_dem: null
