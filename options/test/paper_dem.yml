# Table 4, "DEM alone".
_base_: paper.yml
name: paper_dem

path:
  pretrain_network_lsdm: null
  pretrain_network_gcr: null
