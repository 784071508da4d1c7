# Table 3: specular highlights over the whole picture. SHIQ's masks are labels for DEM, and never an input.
# SHIQ has no validation split, and its test set must not choose weights: move a few hundred groups from train/ to val/.
datasets:
  train: {dataroot: datasets/SHIQ/train}
  val: {dataroot: datasets/SHIQ/val}

train:
  total_iter: 4912500  # 2000 epochs of 9,825 pairs, four at a time.
