# Table 4, "DEM + GCR": GCR refines DEM's estimate, with no LSDM between them.
_base_: ../gcr.yml
name: paper_gcr_after_dem

path:
  pretrain_network_lsdm: null
