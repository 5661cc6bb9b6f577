/* The files that assets.S embeds at build time. */
#ifndef REPORT_BASE_ASSETS_H
#define REPORT_BASE_ASSETS_H

extern const char asset_help[];
extern const char asset_rules_preface[];
extern const char asset_page_html[];
extern const char asset_page_css[];
extern const char asset_page_js[];
extern const char asset_summary_prompt[];
extern const char asset_audit_prompt[];
extern const char asset_error_names[]; /* lines of "CODE NAME", from the toolkit's headers */

#endif
