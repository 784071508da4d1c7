# Table 4, "DEM + LSDM".
_base_: paper.yml
name: paper_dem_lsdm

path:
  pretrain_network_gcr: null
