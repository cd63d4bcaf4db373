# Builds the web site in .build/site from the installed package. pkgdown makes the home page, the
# reference and the tutorials, and this adds the pages of docs/, to which the home page links.

site <- pkgdown::as_pkgdown(".")
pkgdown::build_site(site, preview = FALSE, install = FALSE, new_process = FALSE)

with_site_links <- function(html) {
  html <- gsub('(href="[^":]*)vignettes/([^"]*)[.]Rmd"', '\\1articles/\\2.html"', html)
  html <- gsub('(href="[^":]*)vignettes"', '\\1articles/index.html"', html)
  gsub('(href="[^":]*)[.]md(#|")', "\\1.html\\2", html)
}

home <- file.path(site$dst_path, "index.html")
writeLines(with_site_links(readLines(home)), home)

folder <- file.path(site$dst_path, "docs")
dir.create(folder, showWarnings = FALSE)
stopifnot(file.copy(Sys.glob("docs/*.png"), folder, overwrite = TRUE))
for (page in Sys.glob("docs/*.md")) {
  lines <- readLines(page, encoding = "UTF-8")
  html <- system2("pandoc", c("--from=gfm", "--wrap=none"), stdout = TRUE, input = lines[-1])
  html <- sub("<table", '<table class="table"', with_site_links(html))
  contents <- list(pagetitle = sub("^# ", "", lines[1]), body = paste(html, collapse = "\n"))
  pkgdown::render_page(site, "title-body", contents, sub("md$", "html", page))
}
