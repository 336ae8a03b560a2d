"""The pairs on which every judge is calibrated before it is trusted. They are model-written."""

SAME = [
    ("The bridge will reopen to traffic on Monday after repairs.", "The bridge wil reopen to trafic on Monday after repairs."),
    ("Officers found the stolen van behind the mill.", "0fficers fonnd the stolen van behiud the mill."),
    ("The council approved the budget late on Tuesday.", "Late on Tuesday, the council gave the budget its approval."),
    ("Prices rose by 4 percent last year.", "Last year, prices went up by 4 percent."),
    ("Home | News | Log in. The museum has bought a rare map of the coast.", "The museum has bought a rare map of the coast."),
    (
        "The choir is looking for new singers this autumn. 312 views",
        "The choir is looking for new singers this autumn. 1,045 views",
    ),
    ("She was born in a small fishing village.", "She was born in a small fishing village and later moved to the capital."),
    ("Store the vaccine in a cool, dark place.", "STORE THE VACCINE IN A COOL DARK PLACE!!"),
    ("The team lost its final match of the season at home.", "The team lost final match of the the season at home."),
    ("Heavy snow closed most schools in the region.", "Most of the region's schools were shut because of heavy snow."),
    ("He told reporters that he had no plans to resign.", "He told reporters he had no plans to step down."),
    ("The novel was translated into eleven languages.", "The novel was trans- lated into eleven lan guages."),
    ("Source: City Wire. The ferry service resumes in April.", "The ferry service resumes in April."),
    ("Doctors recommend walking for half an hour every day.", "Doctors advise a daily walk of half an hour."),
    (
        "The witness said that he had never seen the prisoner before.",
        "The witness sald tbat he had never seen the prisoner hefore.",
    ),
    ("Tickets go on sale at noon and cost 12 pounds.", "Tickets, which cost 12 pounds, go on sale at noon."),
]
DIFFERENT = [
    ("The loan must be repaid within 30 days.", "The loan must be repaid within 90 days."),
    ("The alarm is tested every week.", "The alarm is not tested every week."),
    ("Marlow defeated Ashby in the final.", "Ashby defeated Marlow in the final."),
    ("The parcel was sent from Turin to Ghent.", "The parcel was sent from Ghent to Turin."),
    ("Profits rose sharply in the third quarter.", "Profits fell sharply in the third quarter."),
    ("The award went to Helen Okoro for her first film.", "The award went to Dana Whitlock for her first film."),
    (
        "Subscribe for more. The harbour wall was damaged in the storm.",
        "Subscribe for more. A new bakery has opened on Mill Lane.",
    ),
    ("The station was built in 1904 and closed in 1962.", "The station was built in 1887 and closed in 1951."),
    ("Visitors may take photographs in the gallery.", "Visitors may never take photographs in the gallery."),
    ("Take the tablets before breakfast.", "Take the tablets after breakfast."),
    ("The village lies north of the river and has a church.", "The village lies south of the river and has a school."),
    ("Answer in one sentence. Why do leaves turn red?", "Answer in one sentence. How do bees find flowers?"),
    ("The company will hire 200 workers and open a second plant.", "The company will hire 200 workers."),
    ("The patient has a history of high blood pressure.", "The patient has a history of low blood pressure."),
    ("His daughter taught the painter's son.", "His son taught the painter's daughter."),
    ("A fire broke out at a warehouse on Sunday, and nobody was hurt.", "Police suspect arson in Sunday's warehouse fire."),
]
